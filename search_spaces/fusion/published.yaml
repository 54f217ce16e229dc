# The paper's best settings for GAMMA. The backbone follows the variant.
variant: hierarchical
image_size: 448
volume_size: {value: [256, 224, 164]}
lr: 1e-4
weight_decay: 1e-4
