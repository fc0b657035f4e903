"""The real Karpenter, with its simulated provider, beside the control-plane tier."""
