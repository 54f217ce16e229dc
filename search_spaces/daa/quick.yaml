# About a second a training on one core.
variant: daa
archetypes: {values: [16, 32], default: 32, when: {variant: [daa, aa]}}
depth: {low: 1, high: 3, int: true, default: 2, when: {variant: [daa]}}

hidden: {value: 32, when: &bagged {variant: [daa, aa, raw]}}
passes: {value: 5, when: *bagged}
standardise: {values: [true, false], default: true, when: *bagged}
lr: {low: 3e-4, high: 1e-2, log: true, default: 3e-3, when: *bagged}

kernel_width: {values: [0.6, 0.9, 1.5, 3], default: 0.9, when: {variant: [rvm]}}
