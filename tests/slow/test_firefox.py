"""The page in Firefox, against `nookvox run`. Those in tests/web/dashboard use Chromium, and go into more detail."""

from contextlib import closing

from rig.waiting import wait_until
from slow.firefox import ARROW_LEFT, ENTER, Firefox
from support.command import NOOKVOX
from support.satellite import Remote
from support.scripted_room import PipedMicrophone
from support.speech import save, speak

PAGE, TOKEN = "http://127.0.0.1:10800/", "correct-horse-battery"


def test_every_part_of_the_page_works(network, sound_card, data_dir, tmp_path):
    host = network.add_host("kitchen")
    with (
        closing(PipedMicrophone(tmp_path / "microphone")) as microphone,
        Firefox(host, tmp_path / "profile", sound_card.env) as page,
    ):
        flags = ["--mic-command", microphone.command, "--snd-command", "sh -c 'cat > /dev/null'", "--duck-volume", "1"]
        nookvox = host.start([NOOKVOX, "run", "--data-dir", data_dir, "--model", "base", "--token", TOKEN, *flags])
        nookvox.wait_for_log("Listening on", 120)
        satellite = Remote(data_dir / "satellite/10700")

        page.open(PAGE)
        page.wait_for("#verdict", "Locked")
        page.type("#token", TOKEN + ENTER)
        page.wait_for("#problems", "has not added this satellite")
        page.wait_for("#models", "base")
        page.wait_for("#network", "Speech to text")

        microphone.say(speak("Okay Nabu.", 0.5, "Repeat after me: good morning."))
        page.wait_for(".word", r"Peak (0\.[5-9]|1\.00)")
        page.wait_for(".turn .reply", "good morning")

        page.type("#volume", ARROW_LEFT * 5)
        satellite.wait_for_state(volume=95)
        for muted in (True, False):
            page.click("#mute")
            satellite.wait_for_state(muted=muted)

        page.click("#record")
        page.wait_for("#record", "Stop and transcribe")
        microphone.say(speak(1.0))
        page.click("#record")
        page.wait_for("#transcript", "s of sound")
        page.upload("#file", save(tmp_path / "door.wav", speak("Close the garage door.")))
        page.wait_for("#transcript", "close the garage door")

        page.click("#speak")
        wait_until(lambda: page.evaluate("player.currentTime > 0.2"), "the voice to play")
        page.screenshot(tmp_path / "wide.png")

        page.open(PAGE, width=360)
        page.wait_for("#models", "base")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.screenshot(tmp_path / "phone.png")
        assert page.errors == []

        nookvox.kill()
        page.wait_for("#verdict", "Reconnecting")
