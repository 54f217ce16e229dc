# The paper searches these and lists no values, so the values are ours. They include those that it chose.
variant: daa
archetypes: {values: [16, 32, 64, 128, 256], default: 128, when: {variant: [daa, aa]}}
depth: {low: 1, high: 9, int: true, default: 7, when: {variant: [daa]}}
hidden: {values: [50, 100, 200, 400], default: 200, when: {variant: [daa, aa, raw]}}
hidden_layers: {values: [1, 2], default: 1, when: {variant: [daa, aa, raw], hidden: [200]}}
kernel_width: {values: [0.3, 0.6, 0.9, 1.5, 3], default: 0.9, when: {variant: [rvm]}}
