# Reads a receipt while it looks up the rules, has the claimant confirm or correct it, and files the claim.
#   citewell run expense-claim --file receipt=lunch.jpg
kind: Workflow
name: expense-claim
nodes:
  - {id: start, start: {inputs: [{name: receipt, type: file}]}}
  - id: read
    retry: {attempts: 2}
    model:
      name: main
      prompt: Read this receipt.
      files: state.receipt
      output_schema:
        type: object
        properties: {seller: {type: string}, amount: {type: number}}
        required: [seller, amount]
      save_as: claim
  - id: rules
    search: {collections: [handbook], query: limits on expenses, limit: 1, save_as: rules}
  - id: confirm
    form:
      prompt: |
        Claim {{ state.claim.amount }} paid to {{ state.claim.seller }}?
        {% for rule in state.rules %}The rules say: {{ rule.text }}{% endfor %}
      choices: [send, correct]
  - id: correct
    form:
      prompt: What does the receipt say?
      fields: [{name: seller, type: text}, {name: amount, type: number}]
      save_as: claim
  - id: file
    http: {url: https://expenses.example.com/claims, json: state.claim}
  - {id: end, end: {output: "Claimed {{ state.claim.amount }}."}}
edges:
  - {source: start, target: read}
  - {source: start, target: rules}
  - {source: read, target: confirm}
  - {source: rules, target: confirm}
  - {source: confirm, exit: correct, target: correct}
  - {source: correct, target: confirm}
  - {source: confirm, exit: send, target: file}
  - {source: file, target: end}
