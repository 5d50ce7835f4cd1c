# Pays a refund. A large one needs the finance group's approval first.
#   citewell run refund --inputs '{"order": "A-17", "price": 9.5, "count": 3}'
kind: Group
name: finance
---
kind: Workflow
name: refund
description: Refund an order.
nodes:
  - id: start
    start:
      inputs:
        - {name: order, type: text}
        - {name: price, type: number}
        - {name: count, type: integer, default: 1}
  - id: total
    state: {set: [{name: total, value: state.price * state.count}]}
  - id: check
    condition: {cases: [{name: large, when: state.total > 1000}]}
  - id: sign
    timeout_seconds: 86400
    approval:
      prompt: Refund {{ state.total }} for order {{ state.order }}?
      approvers: [group:finance]
      exclude_requester: true
      on_timeout: remind
      save_as: decision
  - id: pay
    retry: {attempts: 5}
    http:
      url: https://pay.example.com/orders/{{ state.order }}/refunds
      json: "{'amount': state.total}"
      idempotent: true
  - {id: paid, end: {output: "Refunded {{ state.total }}"}}
  - {id: refused, end: {output: "Refused: {{ state.decision.comment }}"}}
edges:
  - {source: start, target: total}
  - {source: total, target: check}
  - {source: check, exit: large, target: sign}
  - {source: check, exit: else, target: pay}
  - {source: sign, exit: approved, target: pay}
  - {source: sign, exit: rejected, target: refused}
  - {source: pay, target: paid}
