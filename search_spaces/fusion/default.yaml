# For a few hundred to a few thousand cases, on a CPU.
variant: hierarchical
backbone: resnet_tiny
second_backbone: {value: resnet_small, when: {variant: [hierarchical_ensemble]}}
image_size: 64
volume_size: {value: [16, 32, 32]}
batch_size: 32
base_epochs: {value: 20, when: &finetunes {variant: [hierarchical_finetuned, hierarchical_ensemble]}}

# These shape the base model. They are choices and not ranges, so that fine-tuned configurations can share one.
lr: {values: [3e-3, 1e-2], default: 1e-2}
weight_decay: {values: [1e-4, 1e-3], default: 1e-4}
crop: {values: [false, true], default: false}  # cropping each scan to its own box rescales what it shows
conversion:
  values: [literal, pooled]
  default: literal
  when: {variant: [hierarchical, hierarchical_finetuned, hierarchical_ensemble]}

finetune_rate: {values: [0.03, 0.1, 0.3], default: 0.1, when: *finetunes}
