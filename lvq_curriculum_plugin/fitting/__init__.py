"""The five steps of a fit, each in the module of its name.

| Step | Gives | What it does |
|---|---|---|
| ``read`` | ``Task`` | Makes the features, and checks the options against them |
| ``audit`` | ``Findings`` | Has a teacher judge the labels, and ranks the rows |
| ``decide`` | ``Decisions`` | Chooses the loss, and each row's label and weight |
| ``train`` | ``Run`` | Chooses the size if asked to, and runs the loop |
| ``finish`` | ``Fitted`` | Stores the model, calibrates it, and notes what happened |

A resumed fit loads its ``Decisions``, in place of the second and third steps.
"""
