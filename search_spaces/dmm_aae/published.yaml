# The two settings that are known from the paper. All others are the parameters' defaults.
variant: dmm_aae
w1: {value: 0.5, when: &imputes {variant: [dmm_aae, no_cross, no_ratio, no_adv, impute_dmm]}}
gamma: {value: 0.02, when: *imputes}
