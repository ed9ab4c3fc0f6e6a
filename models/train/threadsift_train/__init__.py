"""Trains threadsift's models and exports them to ONNX."""
