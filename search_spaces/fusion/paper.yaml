# The paper's grid. Sizes and all other settings are the parameters' defaults, which are the paper's for GAMMA.
variant: hierarchical
backbone: [resnet34, resnet50, resnet101, resnet152, densenet121, densenet169]
