"""Lazy weights: tensors from safetensors that hold no data, and record what is done to them.

Every module here imports PyTorch, so the rest of the package imports them only when it must.

    loading     safe_open and transformers' MXFP4 dequantiser, giving lazy tensors
    tensor      the tensor subclass: views, writes, and the ways out
    shapes      the shape, strides and dtype that an operation would give
    geometry    where a tensor's elements lie in its storage
    graph       the record
    replay      computing values from a record, in PyTorch
    recording   which operations may wait
    regions     the operations that only move values, or change each by a constant
    quantised   recognising a loader's dequantisation as one of our decoders
    compiler    from a record to the steps of a recipe, with `selection` and `steps`
    accounts    those steps, once a trial has shown that they give the bytes of TT-NN
    weights     streaming a lazy weight to a file, and comparing a file with one
    stored      the files that the model opened, and the library's view of them
"""
