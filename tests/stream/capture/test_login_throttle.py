from stream.address import Address
from stream.capture.login_throttle import LoginThrottle


class Recorder:
    """Cameras behind one device, which all try to connect whenever their throttle lets them."""

    def __init__(self, folder, passwords):
        self.now_s = 1e6
        self.refused_at_s, self.connected = [], set()
        urls = [f"rtsp://admin:{word}@nvr.example/{n}" for n, word in enumerate(passwords)]
        self._throttles = [
            LoginThrottle(folder, Address.parse(url), lambda: self.now_s) for url in urls
        ]
        self._passwords = passwords

    def run(self, seconds, step_s=5):
        for _ in range(round(seconds / step_s)):
            self.now_s += step_s
            for number, throttle in enumerate(self._throttles):
                if number in self.connected or throttle.claim_attempt():
                    continue
                if self._passwords[number] == "right":
                    throttle.record_accepted()
                    self.connected.add(number)
                else:
                    throttle.record_refused()
                    self.refused_at_s.append(self.now_s)


def test_a_typo_shared_by_many_cameras_costs_few_attempts_and_never_ends_them(tmp_path):
    recorder = Recorder(tmp_path, ["typo"] * 8)
    recorder.run(1800, step_s=10)
    assert len(recorder.refused_at_s) == 4
    recorder.run(3600, step_s=100)
    assert len(recorder.refused_at_s) > 6


def test_a_restart_earns_no_new_attempt_but_a_corrected_password_does(tmp_path):
    Recorder(tmp_path, ["typo"]).run(5)
    again = Recorder(tmp_path, ["typo"])
    again.run(20)
    assert again.refused_at_s == []
    corrected = Recorder(tmp_path, ["right"] * 4)
    corrected.run(10)
    assert len(corrected.connected) == 4


def test_one_wrong_camera_does_not_keep_the_others_out(tmp_path):
    recorder = Recorder(tmp_path, ["typo", "right", "right"])
    recorder.run(10)
    assert recorder.connected == {1, 2}


def test_another_device_is_not_slowed(tmp_path):
    LoginThrottle(tmp_path, Address.parse("rtsp://admin:typo@one.example/1")).record_refused()
    assert (
        LoginThrottle(tmp_path, Address.parse("rtsp://admin:typo@two.example/1")).claim_attempt()
        == 0
    )
