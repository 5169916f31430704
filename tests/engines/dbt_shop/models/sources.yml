version: 2
sources:
  - name: raw
    tables:
      - name: orders
      - name: customers
