"""An ONVIF device on loopback, which checks the login as a camera does."""

import hashlib
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from tests.support.cameras import is_right_digest

DEVICE, MEDIA = (f"http://www.onvif.org/ver10/{name}/wsdl" for name in ("device", "media"))
PATHS = {DEVICE: "/onvif/device_service", MEDIA: "/onvif/Media"}
ENVELOPE = """<e:Envelope xmlns:e="http://www.w3.org/2003/05/soap-envelope"
    xmlns:t="http://www.onvif.org/ver10/schema" xmlns:ter="http://www.onvif.org/ver10/error">
    <e:Body>{}</e:Body></e:Envelope>"""
FAULT = """<e:Fault><e:Code><e:Value>e:Sender</e:Value><e:Subcode><e:Value>ter:{}</e:Value>
    </e:Subcode></e:Code><e:Reason><e:Text xml:lang="en">secret-of-the-reply</e:Text></e:Reason>
    </e:Fault>"""
CLOCK = """<SystemDateAndTime><t:DateTimeType>Manual</t:DateTimeType>
    <t:DaylightSavings>false</t:DaylightSavings><t:UTCDateTime>
    <t:Time><t:Hour>{0.hour}</t:Hour><t:Minute>{0.minute}</t:Minute><t:Second>{0.second}</t:Second>
    </t:Time><t:Date><t:Year>{0.year}</t:Year><t:Month>{0.month}</t:Month><t:Day>{0.day}</t:Day>
    </t:Date></t:UTCDateTime></SystemDateAndTime>"""
PROFILE = """<Profiles token="{0}&amp;"><t:Name>{1}</t:Name><t:VideoSourceConfiguration token="s">
    <t:SourceToken>{2}</t:SourceToken></t:VideoSourceConfiguration>
    <t:VideoEncoderConfiguration token="v">
    <t:Name>encoder</t:Name><t:UseCount>1</t:UseCount><t:Encoding>H264</t:Encoding>
    <t:Resolution><t:Width>{3}</t:Width><t:Height>{4}</t:Height></t:Resolution>
    </t:VideoEncoderConfiguration></Profiles>"""


class Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        device = self.server
        request = ElementTree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
        call = request.find("{*}Body/*")
        namespace, name = call.tag[1:].split("}")
        device.calls.append(name)
        if self.path != PATHS[namespace]:
            self.reply(404, "")
        elif name != "GetSystemDateAndTime" and not self.is_signed_in(request):
            self.refuse()
        else:
            with suppress(OSError):
                self.answer(namespace, name, call)

    def is_signed_in(self, request):
        username, password = self.server.login
        if self.server.by_http:
            given = self.headers["Authorization"]
            return given and is_right_digest(given, "POST", username, password)
        if (token := request.find("{*}Header/{*}Security/{*}UsernameToken")) is None:
            return False
        name, digest, nonce, created = (
            token.findtext(f"{{*}}{key}") for key in ("Username", "Password", "Nonce", "Created")
        )
        expected = hashlib.sha1(b64decode(nonce) + (created + password).encode())
        is_fresh = abs(datetime.fromisoformat(created) - self.server.now()) < timedelta(minutes=5)
        return is_fresh and (name, digest) == (username, b64encode(expected.digest()).decode())

    def refuse(self):
        if self.server.by_http:
            self.reply(401, "", {"WWW-Authenticate": 'Digest realm="a", nonce="n"'})
        else:
            self.reply(400, ENVELOPE.format(FAULT.format("NotAuthorized")))

    def answer(self, namespace, name, call):
        device = self.server
        if name == "GetSystemDateAndTime":
            content = CLOCK.format(device.now())
        elif name == "GetCapabilities":
            address = f"<t:XAddr>{device.media_origin}{PATHS[MEDIA]}</t:XAddr>"
            content = f"<Capabilities><t:Media>{address}</t:Media></Capabilities>"
        elif name == "GetProfiles":
            content = "".join(
                PROFILE.format(n, escape(each), *device.pictures.get(each, ("sensor", 640, 480)))
                for n, each in enumerate(device.streams)
            )
        elif url := name == "GetStreamUri" and device.url_of(call.findtext("{*}ProfileToken")):
            content = f"<MediaUri><t:Uri>{escape(url)}</t:Uri></MediaUri>"
        else:
            return self.reply(400, ENVELOPE.format(FAULT.format("InvalidArgVal")))
        response = f'<{name}Response xmlns="{namespace}">{content}</{name}Response>'
        return self.reply(200, ENVELOPE.format(response))

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/soap+xml", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def log_message(self, *_):
        pass


class OnvifDevice(ThreadingHTTPServer):
    """`streams` has each profile's URL by its name. The clock is years behind, as after a reset."""

    def __init__(self, login, streams, by_http=False, exchange=Exchange):
        super().__init__(("127.0.0.1", 0), exchange)
        self.login, self.streams, self.by_http = login, streams, by_http
        self.address = f"127.0.0.1:{self.server_port}"
        self.media_origin = f"http://{self.address}"
        self.calls = []
        self.pictures = {}
        """By a profile's name: its source, width and height, if they are not the usual ones."""

    def url_of(self, token):
        return [*self.streams.values()][int(token.removesuffix("&"))]

    def now(self):
        return datetime.now(UTC) - timedelta(days=1000)


@contextmanager
def onvif_device(*arguments, **options):
    with OnvifDevice(*arguments, **options) as device:
        threading.Thread(target=device.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield device
        finally:
            device.shutdown()
