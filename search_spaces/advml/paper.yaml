# The paper's grid. Sizes and all other settings are the parameters' defaults, which are the paper's.
variant: advml
weight_decay: {values: [1e-3, 1e-4, 1e-5], default: 1e-4}
gamma:
  values: [1, 2]
  default: 2
  when: {variant: [advml, no_ent, no_gan, no_ent_no_gan, base_focal]}
temperature:
  values: [1, 2, 3]
  when: {variant: [kd_ms, kd_ss, kdcl_mean_ms, kdcl_mean_ss, kdcl_minlogit_ms, kdcl_minlogit_ss]}
w_kd:
  values: [1, 2]
  default: 1
  when: {variant: [kdcl_mean_ms, kdcl_mean_ss, kdcl_minlogit_ms, kdcl_minlogit_ss]}
