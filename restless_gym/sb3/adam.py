"""The optimiser that `train` uses. Saved models name this class."""

from inspect import unwrap

import torch
from torch.optim import Adam


class EagerAdam(Adam):
    """torch's Adam without its guards against `torch.compile`, which take a second to import."""

    add_param_group = unwrap(Adam.add_param_group)
    zero_grad = unwrap(Adam.zero_grad)
    state_dict = unwrap(Adam.state_dict)
    load_state_dict = unwrap(Adam.load_state_dict)
    step = torch.no_grad()(unwrap(Adam.step))
