import pytest

from tests.support.sinks import publish_passage, sinks_of
from tests.support.waiting import wait_until


@pytest.mark.long
def test_an_event_that_a_receiver_refuses_for_good_is_an_alarm(host, redis, receiver):
    receiver.answers["/hr"] = 400
    host.configure(receiver.table("hr"))
    with host.running("serve") as service:
        wait_until(lambda: sinks_of(redis))
        publish_passage(redis, "ana")
        wait_until(lambda: service.metric("sink_given_up_total"))
        wait_until(lambda: "The receiver webhook-hr refused events" in host.alarms())
