"""A running satellite, as tests drive and follow it."""

from rig.waiting import wait_until
from support.control_socket import ControlSocket

PATIENCE_S = 10  # about as long as a person waits for a satellite to react


def ctl(folder, command, **more):
    with ControlSocket(folder, PATIENCE_S) as control:
        return control.ask(command, **more)


class Remote(ControlSocket):
    """Reads the events in order: each `expect` goes on from where the one before stopped."""

    _read = 0
    ctl = ControlSocket.ask

    @property
    def state(self):
        return self.ctl("state")

    def wait_for_state(self, timeout=PATIENCE_S, **wanted):
        wait_until(lambda: wanted.items() <= self.state.items(), f"the state {wanted}", timeout)

    def wait_for_problem(self, timeout=PATIENCE_S):
        return wait_until(lambda: self.state["problem"], "a problem", timeout)

    def expect(self, kind, timeout=PATIENCE_S, **wanted):
        """Wait for the next event of this kind with these fields, and return it."""

        def found():
            for index in range(self._read, len(self.events)):
                if (wanted | {"type": kind}).items() <= self.events[index].items():
                    self._read = index + 1
                    return self.events[index]
            return None

        try:
            return wait_until(found, f"the event {kind} {wanted}", timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; there came: {self.events[self._read :]}") from None

    def expect_phase(self, phase, timeout=PATIENCE_S):
        return self.expect("state", timeout, phase=phase)

    def all(self, kind, field=None):
        """Every event of this kind since the last `forget`, or one field of each."""
        return [event[field] if field else event for event in self.events if event["type"] == kind]

    def forget(self):
        self.events.clear()
        self._read = 0
