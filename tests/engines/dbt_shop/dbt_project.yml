# A made-up shop over generated rows, for checking advice on dbt projects.
name: shop
version: "1.0"
config-version: 2
profile: shop
