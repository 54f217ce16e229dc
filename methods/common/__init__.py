"""What the built-in methods share: the training loop, backbones, image preparation and augmentation."""
