import numpy as np
import pytest

from nookvox.satellite.capture.signal_check import SignalCheck

ZEROS, HISS, SPEECH, CLIPPING = 0, 0.001, 0.3, 1
GATED_WORD = [(ZEROS, 1), (SPEECH, 1)]


@pytest.mark.parametrize(
    ("sounds", "verdict"),
    [
        pytest.param([(HISS, 6)], None, id="a quiet room"),
        pytest.param([(HISS, 6), (ZEROS, 4)], "problem", id="muted"),
        pytest.param([(HISS, 6), (ZEROS, 4), (HISS, 1)], None, id="unmuted"),
        pytest.param([(ZEROS, 4)], "warning", id="muted from the start, or a gate"),
        pytest.param([*GATED_WORD, (ZEROS, 9)], None, id="a gate"),
        pytest.param([*GATED_WORD, (HISS, 6), (ZEROS, 9)], "warning", id="a gate after a dishwasher"),
        pytest.param([*GATED_WORD * 3, (HISS, 6), (ZEROS, 9)], None, id="a known gate after a dishwasher"),
        pytest.param([(CLIPPING, 3)], "warning", id="too loud"),
    ],
)
def test_it_tells_a_muted_microphone_from_a_speakerphones_noise_gate(sounds, verdict):
    check = SignalCheck()
    for level, seconds in sounds:
        for _ in range(10 * seconds):
            check.hear(np.full(1600, level, np.float32))
    assert (check.problem and ("warning" if check.problem.is_warning else "problem")) == verdict
