# A few seconds a training on one core: tiny ResNets on small images.
variant: mmib
backbone: resnet_tiny
image_size: 32
width: 16
batch_size: 32
lr: {values: [2e-3, 5e-3, 1e-2], default: 5e-3}

hidden: {value: 32, when: &bottleneck {variant: [mmib]}}
K: {values: [4, 16, 36], default: 16, when: *bottleneck}
lambda: {values: [1e-4, 1e-3, 1e-2, 0.1], default: 1e-3, when: *bottleneck}
