# For a few hundred rows, on a CPU. Values are choices and not ranges, so that variants can share their fits.
variant: dmm_aae
m: {values: [64, 256], default: 256}

width:
  values: [64, 128, 256]
  default: 128
  when: &networks
    variant: [dmm_aae, no_cross, no_ratio, no_adv, impute_dmm,
              aae_early, aae_late, aae_structural, aae_functional]
dims: {values: [[16, 16], [50, 70]], default: [16, 16], when: *networks}
distance: {values: [l2, mse], default: l2, when: *networks}
lr: {values: [1e-3, 3e-3], default: 3e-3, when: *networks}
weight_decay: {values: [1e-4, 1e-2], default: 1e-4, when: *networks}
lambda_reg: {values: [1, 3, 10], default: 3, when: *networks}
lambda_adv:
  values: [0.01, 0.1]
  default: 0.1
  when:
    variant: [dmm_aae, no_cross, no_ratio, impute_dmm, aae_early, aae_late, aae_structural, aae_functional]
lambda_dis: {values: [0.01, 0.1], default: 0.1, when: {variant: [dmm_aae, no_cross, no_adv, impute_dmm]}}
gamma:
  values: [0.01, 0.02]
  default: 0.02
  when: &imputes
    variant: [dmm_aae, no_cross, no_ratio, no_adv, impute_dmm]
t_max: {values: [30, 100], default: 30, when: *imputes}

components:
  values: [2, 5, 10, 20]
  default: 5
  when:
    variant: [plsr_early, plsr_late1, plsr_late2, plsr_hybrid, plsr_structural, plsr_functional,
              impute_zero, impute_knn, impute_iterative_svd, impute_biscaler, impute_dmm]
rf_features: {values: [0.1, 0.33, 1], default: 0.33, when: {variant: [rf_early, rf_structural, rf_functional]}}
svr_c:
  values: [1, 3, 10, 30]
  default: 3
  when: &kernels
    variant: [svr_early, svr_structural, svr_functional, mkl]
kernel_scale: {values: [0.03, 0.1, 0.3, 1], default: 0.3, when: *kernels}
sparsity: {values: [0.003, 0.01, 0.03, 0.1], default: 0.03, when: {variant: [imsf]}}
inner_folds: {value: 3, when: {variant: [plsr_late1, plsr_hybrid, aae_late, mkl]}}
