# For a few hundred to a few thousand photographs, on a CPU.
variant: advml
backbone: resnet_small
image_size: 48
width: 64
batch_size: 32
teacher_batch_size: {value: 32, when: &pretrains {variant: [advml, no_ent, no_gan, no_ent_no_gan, kd_ms, kd_ss]}}
teacher_epochs: {value: 10, when: *pretrains}

# These shape the teacher. They are choices and not ranges, so that configurations can share one.
lr: {values: [1e-3, 2e-3, 4e-3], default: 2e-3}
weight_decay: {values: [1e-3, 1e-4, 1e-5], default: 1e-4}
bezier: {values: [0, 0.5], default: 0}
gamma: {values: [1, 2], default: 2, when: {variant: [advml, no_ent, no_gan, no_ent_no_gan, base_focal]}}
w_ent: {values: [0.01, 0.1, 1], default: 0.1, when: {variant: [advml, no_gan]}}

temperature:
  values: [1, 2, 3]
  default: 3
  when: &distils
    variant: [advml, no_ent, no_gan, no_ent_no_gan, kd_ms, kd_ss,
              kdcl_mean_ms, kdcl_mean_ss, kdcl_minlogit_ms, kdcl_minlogit_ss]
w_kd: {low: 0.25, high: 4, log: true, default: 1, when: *distils}
w_adv: {low: 0.1, high: 2, log: true, default: 1, when: {variant: [advml, no_ent]}}
alpha: {values: [0.9, 0.99, 0.999, 0.9995], default: 0.99, when: {variant: [advml, no_ent, no_gan, no_ent_no_gan]}}
