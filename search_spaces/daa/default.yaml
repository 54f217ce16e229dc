# For a few thousand fields, on a CPU.
variant: daa

# Each count needs layers of its own, so there are few. All depths share them, and past the fourth
# a layer changes nothing.
archetypes: {values: [8, 16, 32, 64], default: 16, when: {variant: [daa, aa]}}
depth: {low: 1, high: 4, int: true, default: 3, when: {variant: [daa]}}

hidden: {values: [25, 50, 100, 200], default: 50, when: &bagged {variant: [daa, aa, raw]}}
standardise: {values: [true, false], default: true, when: *bagged}
lr: {low: 3e-4, high: 1e-2, log: true, default: 1e-3, when: *bagged}
l2: {low: 1e-4, high: 3, log: true, default: 1e-2, when: *bagged}

kernel_width: {values: [0.6, 0.9, 1.2, 1.5, 2, 3], default: 0.9, when: {variant: [rvm]}}
