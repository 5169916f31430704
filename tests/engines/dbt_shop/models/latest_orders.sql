{{ config(
    materialized='incremental',
    incremental_strategy='delete+insert',
    unique_key='order_id',
    incremental_predicates=["order_date >= date '2025-12-01'"]
) }}
select order_id, order_date, cents from {{ source('raw', 'orders') }}
where order_id < 1000
