lr: {low: 1e-5, high: 1e-1, log: true}
dropout: {low: 0, high: 0.5}
width: [32, 64, 128]
