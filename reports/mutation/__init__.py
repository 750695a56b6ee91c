"""The results of a mutation run, the gate's policy, and their console and file forms.

`gate` alone decides whether a run holds, and `findings` alone orders what calls for action. Each
form is a function of a `Run`. `schema` reads every version of mutation.json that was released.
"""
