"""What the viewer shows and does, with no Qt or napari. Start reading at `session.py`.

Everything here is used from one thread, which the window's is. Slow work runs in the threads of an injected
`TaskRunner`, and the model runs in an injected worker process.
"""
