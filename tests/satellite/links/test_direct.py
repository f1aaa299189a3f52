import socketserver
import threading

from wyoming.event import Event, read_event, write_event

from rig.waiting import wait_until
from support.speech import speak, words


def test_a_built_in_timer_rings_for_its_set_time(room, asr, tts):
    room.start("--asr-uri", asr.uri, "--tts-uri", tts.uri, "--timer-ring-seconds", "1")
    room.microphone.say(speak("Okay Nabu.", 0.4, "Set a timer for one second."))
    room.satellite.wait_for_log("Timer set for 1 second.")
    room.satellite.wait_for_log("now ringing")
    room.satellite.wait_for_log("Expired: now idle")


def test_a_handle_service_answers_and_can_ask_back(room, asr, tts):
    commands = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            commands.append(read_event(self.rfile).data)
            answer = {"text": "Name a room.", "continue_conversation": len(commands) == 1, "context": {"id": 7}}
            write_event(Event("handled", answer), self.wfile)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        room.start("--asr-uri", asr.uri, "--tts-uri", tts.uri, "--handle-uri", f"127.0.0.1:{server.server_address[1]}")
        room.microphone.say(speak("Okay Nabu.", 0.4, "Start the music."))
        room.satellite.wait_for_log("Played: now listening")
        room.microphone.say(speak(0.3, "In the kitchen."))
        room.satellite.wait_for_log("Played: now idle")
        server.shutdown()

    assert [words(command["text"]) for command in commands] == ["start the music", "in the kitchen"]
    assert commands[1]["context"] == {"id": 7}


def test_the_user_hears_that_a_service_or_home_assistant_is_down(room, asr, tts):
    nobody = "127.0.0.1:1"
    room.start("--asr-uri", nobody, "--no-chime")
    room.ctl("trigger")
    assert "asr service at tcp://127.0.0.1:1: connection refused" in room.satellite.wait_for_log("The turn failed")
    wait_until(lambda: room.played_s > 0.4, "the error sound")

    room.start("--asr-uri", asr.uri, "--hass-api", f"http://{nobody}", "--hass-token", "secret", "--no-chime")
    room.ctl("trigger")
    room.microphone.say(speak(0.3, "Turn on the lamp."))
    assert "cannot be reached: connection refused" in room.satellite.wait_for_log("The turn failed")
    wait_until(lambda: room.played_s > 0.8, "the error sound")
    assert "secret" not in room.satellite.log
