# A made-up home for the benchmark. The sentences beside it are model-written.
areas: [Kitchen, Study, Nursery, Conservatory, Living Room, Hallway, Patio]
floors: [Upstairs, Ground Floor]
entities:
  - { name: Reading Lamp, domain: light, area: Study }
  - { name: Pendant, domain: light, area: Kitchen }
  - { name: Wall Sconce, domain: light, area: Hallway }
  - { name: Fairy Lights, domain: light, area: Patio }
  - { name: Lamp 2, domain: light }
  - { name: Night Light, domain: light, area: Nursery }
  - { name: Kettle, domain: switch, area: Kitchen }
  - { name: Dehumidifier, domain: switch }
  - { name: Towel Rail, domain: switch }
  - { name: Ceiling Fan, domain: fan }
  - { name: Sonos, domain: media_player, aliases: [Stereo] }
  - { name: Chromecast, domain: media_player }
  - { name: Tado, domain: climate }
  - { name: Roomba, domain: vacuum }
  - { name: Side Gate, domain: cover }
  - { name: Skylight, domain: cover }
  - { name: Garage Door, domain: cover }
  - { name: Front Door, domain: lock }
  - { name: Shed, domain: lock }
  - { name: Wind Down, domain: scene }
  - { name: Movie Night, domain: scene }
  - { name: Feed the Fish, domain: script }
  - { name: Pollen Count, domain: sensor }
  - { name: Leeds, domain: weather }
  - { name: Groceries, domain: todo }
