# An article from a topic to its publication: a model drafts, an agent improves, a person approves.
# The three checks run at the same time, and the editor sees what they found.
pipeline: content
inputs: [topic]
actors:
  writer: {kind: model}
  assistant: {kind: agent}
  editor: {kind: human}
stages:
  - name: Write
    steps:
      - {function: draft, actor: writer, input: topic, output: text}
      - {function: improve, actor: assistant, input: text, output: article}
  - name: Check
    type: parallel
    steps:
      - {function: check_grammar, actor: writer, input: article, output: grammar}
      - {function: check_search, actor: assistant, input: article, output: search}
      - {function: check_voice, actor: writer, input: article, output: voice}
  - name: Review
    steps:
      - function: review
        description: Correct the article and approve it
        actor: editor
        input: [article, grammar, search, voice]
        output: approved
        deadline: 3d
        ui: {form: markdown}
  - name: Publish
    steps:
      - function: publish
        input: approved
        output: address
        retry: {attempts: 4, backoff: 10s}
        undo: withdraw
      - {function: announce, input: address}
