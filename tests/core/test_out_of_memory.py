"""Telling a lack of memory from other failures."""

import resource

from nookvox.core.out_of_memory import sign_in


def test_a_library_that_cannot_be_mapped_means_too_little_memory_only_under_a_ulimit(monkeypatch):
    text = "libcublas.so.12: failed to map segment from shared object"
    for limit_bytes, sign in {resource.RLIM_INFINITY: None, 2**30: "failed to map segment"}.items():
        monkeypatch.setattr(resource, "getrlimit", lambda _, limit=limit_bytes: (limit, limit))
        assert sign_in(text) == sign
