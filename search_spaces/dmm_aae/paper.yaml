# The paper's grid is not known. This one surrounds the parameters' defaults, at their sizes.
variant: dmm_aae
m: {values: [64, 256, 1024], default: 256}
dims:
  values: [[16, 16], [50, 70]]
  default: [50, 70]
  when: &networks
    variant: [dmm_aae, no_cross, no_ratio, no_adv, impute_dmm,
              aae_early, aae_late, aae_structural, aae_functional]
lambda_reg: {values: [0.1, 1, 10], default: 1, when: *networks}
lambda_adv:
  values: [0.01, 0.1, 1]
  default: 0.1
  when:
    variant: [dmm_aae, no_cross, no_ratio, impute_dmm, aae_early, aae_late, aae_structural, aae_functional]
lambda_dis: {values: [0.01, 0.1, 1], default: 0.1, when: {variant: [dmm_aae, no_cross, no_adv, impute_dmm]}}
gamma: {values: [0.01, 0.02, 0.05], default: 0.02, when: {variant: [dmm_aae, no_cross, no_ratio, no_adv, impute_dmm]}}
components:
  values: [2, 5, 10, 20]
  default: 10
  when:
    variant: [plsr_early, plsr_late1, plsr_late2, plsr_hybrid, plsr_structural, plsr_functional,
              impute_zero, impute_knn, impute_iterative_svd, impute_biscaler, impute_dmm]
