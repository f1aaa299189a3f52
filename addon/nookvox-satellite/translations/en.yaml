configuration:
  name:
    name: Name
    description: What the satellite calls itself.
  wake_word_name:
    name: Wake words
    description: okay_nabu, hey_jarvis, hey_mycroft, hey_rhasspy, alexa, or the name of a model in /share/nookvox/wake-words.
  threshold:
    name: Wake word threshold
    description: Lower it if the word is missed; raise it against false wakes. The web page plots the score as you speak.
  mic_volume_multiplier:
    name: Microphone gain
    description: 1 leaves it unchanged, and 2 doubles it.
  snd_volume_multiplier:
    name: Speaker gain
    description: 1 leaves it unchanged, and 0.5 halves it.
  chime:
    name: Chime
    description: Plays a short sound at the wake word. You need not wait for it.
  follow_up:
    name: Follow-up questions
    description: After a reply that asks a question, listens again without the wake word.
  home_assistant_link:
    name: Link to Home Assistant
    description: ESPHome has music, volume and the choice of wake word. With both, each is offered until you add one.
  debug:
    name: Detailed log
    description: Logs every step, including what was heard.
