configuration:
  model:
    name: Speech-to-text model
    description: >-
      auto takes the most accurate Whisper model that is fast enough on this computer. Or write tiny, base, small,
      parakeet (more accurate, 2.5 GB to download), a Hugging Face repository, or a folder such as /share/nookvox/my-model.
  voice:
    name: Default voice
    description: The Piper voice that is kept ready. Each assistant can still choose any other.
  learn_home:
    name: Learn this home's names
    description: Corrects near misses to the names of exposed devices, areas and floors. They stay on this computer.
  end_silence_seconds:
    name: Pause that ends a command
    description: In seconds. Raise it if you are cut off. 0 leaves the end to Home Assistant.
  end_by_meaning:
    name: End by meaning
    description: >-
      Answers sooner when a command is complete, and waits longer when it is not. Turn it off if you mostly talk to a
      language model.
  threshold:
    name: Wake word threshold
    description: For satellites that stream their sound here. Lower it if the word is missed; raise it against false wakes.
  debug:
    name: Detailed log
    description: Logs every step, including what was heard.
network:
  10300/tcp: Wyoming, for other computers. Home Assistant does not need it.
