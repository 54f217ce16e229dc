# The settings that the paper chose. The last applies where the data has a view of that name.
variant: mmib
backbone: resnet50
image_size: 224
lr: 0.01
batch_size: 16
K: {value: 144, when: &bottleneck {variant: [mmib]}}
lambda: {value: 0.3, when: *bottleneck}
lambda.pseudocolor: {value: 0.05, when: *bottleneck}
