# The settings that the paper chose. Temperature, batch size and epochs follow the variant.
variant: advml
backbone: resnet18
image_size: 224
lr: 3e-4
weight_decay: 1e-4
gamma: {value: 2, when: {variant: [advml, no_ent, no_gan, no_ent_no_gan, base_focal]}}
alpha: {value: 0.9995, when: {variant: [advml, no_ent, no_gan, no_ent_no_gan]}}
