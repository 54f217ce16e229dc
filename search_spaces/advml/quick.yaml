# A few seconds a training on one core: a tiny ResNet on small images.
variant: advml
backbone: resnet_tiny
image_size: 32
width: 32
lr: 5e-3
batch_size: 32
teacher_batch_size: {value: 32, when: &pretrains {variant: [advml, no_ent, no_gan, no_ent_no_gan, kd_ms, kd_ss]}}
teacher_epochs: {value: 6, when: *pretrains}
w_ent: {value: 0.1, when: {variant: [advml, no_gan]}}

# Each pair of these two values needs a teacher of its own, so they have few.
weight_decay: {values: [1e-3, 1e-4], default: 1e-4}
gamma: {values: [1, 2], default: 2, when: {variant: [advml, no_ent, no_gan, no_ent_no_gan, base_focal]}}

temperature:
  values: [1, 2, 3]
  default: 3
  when: &distils
    variant: [advml, no_ent, no_gan, no_ent_no_gan, kd_ms, kd_ss,
              kdcl_mean_ms, kdcl_mean_ss, kdcl_minlogit_ms, kdcl_minlogit_ss]
w_kd: {values: [0.5, 1, 2], default: 1, when: *distils}
w_adv: {values: [0.1, 1], default: 1, when: {variant: [advml, no_ent]}}
alpha: {values: [0.9, 0.99, 0.999], default: 0.99, when: {variant: [advml, no_ent, no_gan, no_ent_no_gan]}}
