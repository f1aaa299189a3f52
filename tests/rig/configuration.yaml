# The rig's Home Assistant. script/lock reads the integrations from here, so run it after adding one.
homeassistant:
  name: Test home
  language: en
  country: US
  time_zone: UTC

api:
websocket_api:
config:
zeroconf:
wyoming:
esphome:
assist_pipeline:
assist_satellite:
conversation:
intent:
automation: !include automations.yaml

input_boolean:
  lamp:
  ceiling:

template:
  - light:
      - name: lamp
        unique_id: lamp
        state: "{{ is_state('input_boolean.lamp', 'on') }}"
        turn_on: { action: input_boolean.turn_on, target: { entity_id: input_boolean.lamp } }
        turn_off: { action: input_boolean.turn_off, target: { entity_id: input_boolean.lamp } }
      - name: ceiling light
        unique_id: ceiling
        state: "{{ is_state('input_boolean.ceiling', 'on') }}"
        turn_on: { action: input_boolean.turn_on, target: { entity_id: input_boolean.ceiling } }
        turn_off: { action: input_boolean.turn_off, target: { entity_id: input_boolean.ceiling } }
