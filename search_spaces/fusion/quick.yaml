# A few seconds a training on one core: tiny ResNets on small scans.
variant: hierarchical
backbone: resnet_tiny
second_backbone: {value: resnet_small, when: {variant: [hierarchical_ensemble]}}
image_size: 32
volume_size: {value: [16, 16, 16]}
batch_size: 32
base_epochs: {value: 8, when: &finetunes {variant: [hierarchical_finetuned, hierarchical_ensemble]}}

# These shape the base model. They are choices and not ranges, so that fine-tuned configurations can share one.
lr: {values: [3e-3, 1e-2], default: 1e-2}
weight_decay: {values: [1e-4, 1e-3], default: 1e-4}
conversion:
  values: [literal, pooled]
  default: literal
  when: {variant: [hierarchical, hierarchical_finetuned, hierarchical_ensemble]}

finetune_rate: {values: [0.1, 0.3], default: 0.1, when: *finetunes}
