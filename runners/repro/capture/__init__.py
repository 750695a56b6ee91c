"""Listen to a case as it fails, and write down what it did in a repro's terms.

It patches nothing: it hears the events of the trial and of sweeps. What no step can say is put in
`CaseLog.lost`, and the repro then names the case instead.
"""
