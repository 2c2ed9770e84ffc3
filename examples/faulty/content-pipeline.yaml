# Faulty: the review was moved into the parallel stage to save time, and a name is misspelled.
# finds: racing-input grammar
# finds: missing-input aproved
# finds: unused-output approved
pipeline: content
inputs: [article]
stages:
  - name: Check
    type: parallel
    steps:
      - {function: check_grammar, actor: Model, input: article, output: grammar}
      - {function: review, actor: Human, input: [article, grammar], output: approved}
  - name: Publish
    steps:
      - {function: publish, input: aproved}
