# The settings that the paper chose. `members` is left to the ratio of the classes, which on the paper's data gives 8.
variant: daa
archetypes: {value: 128, when: {variant: [daa, aa]}}
depth: {value: 7, when: {variant: [daa]}}
hidden: {value: 200, when: &bagged {variant: [daa, aa, raw]}}
lr: {value: 1e-4, when: *bagged}
kernel_width: {value: 0.9, when: {variant: [rvm]}}
