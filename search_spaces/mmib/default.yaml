# For a few hundred to a few thousand cases, on a CPU.
variant: mmib
backbone: resnet_small
shared: true
image_size: 64
width: 16
batch_size: 32
lr: {low: 3e-3, high: 1.5e-2, log: true, default: 7e-3}

frozen: false
rotation: {values: [15, 180], default: 180, when: &augmented {frozen: [false]}}
jitter: {values: [0, 0.2], default: 0.2, when: *augmented}

hidden: {value: 32, when: &bottleneck {variant: [mmib]}}
K: {values: [4, 16, 64], default: 16, when: *bottleneck}
lambda: {low: 1e-4, high: 0.1, log: true, default: 1e-3, when: *bottleneck}
