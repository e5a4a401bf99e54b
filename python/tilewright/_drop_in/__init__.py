"""The inside of the drop-in. tilewright/ttnn.py installs it.

hooks      which functions of which modules are replaced
patches    replacing another library's function, and putting it back
sinks      what happens in place of as_tensor, from_torch, loading, dumping and LazyWeight
arguments  reading those calls, and the reasons to leave one to TT-NN
errors     how a call is given back to TT-NN
trials     learning from a sample how the installed TT-NN converts values
weights    writing a plain tensor; _lazy/weights.py does the same for a lazy one
scratch    the temporary files through which from_torch hands a tensor to TT-NN
manifests  which manifest a file belongs to
summary    what the user is told
"""
