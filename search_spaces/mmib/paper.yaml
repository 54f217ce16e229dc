# The paper's three sweeps. Sizes and all other settings are the parameters' defaults, which are the paper's.
- # The length of the codes
  variant: mmib
  backbone: resnet50
  lr: &lr {values: [1e-2, 1e-3, 1e-4], default: 1e-2}
  K: {values: [16, 36, 64, 100, 144, 196, 256], default: 144, when: &bottleneck {variant: [mmib]}}
  lambda: &usual_lambda {value: 0.3, when: *bottleneck}

- # One λ for all views
  variant: mmib
  backbone: resnet18
  lr: *lr
  K: &usual_k {value: 144, when: *bottleneck}
  lambda: {values: [1e-4, 1e-3, 1e-2, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5], when: *bottleneck}

- # One view's λ at a time. With 0.3 it is a point of the sweep above.
  variant: mmib
  backbone: resnet18
  lr: *lr
  K: *usual_k
  lambda: *usual_lambda
  lambda.?: {values: [1e-4, 1e-3, 1e-2, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.4, 0.45, 0.5], when: *bottleneck}
