version: 2
default: evidence
library_roots: ["*_vip"]
rerun: "make TEST={{ test }} SEED={{ seed }}"
rules:
  - match: { id: "*", comp: "*env*" }
    fingerprint: "{{ default }}|{{ seq[-1] }}|{{ label }}"
    title: "{{ words }} in {{ phase }}"
    owner: dma
merges:
  - { into: "397febba", from: ["c3f556e4"], reason: same }
owners:
  - { prefix: "hang|", owner: fabric }
