"""Generated videos, and servers on loopback that stream them."""

import re
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2
import numpy as np

RATE = 25
_TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8), (0, 0), 1
)


def numbered(index):
    """A moving texture, under six squares that show the frame's number in binary."""
    image = np.roll(_TEXTURE, index, axis=1)
    image[:16] = np.repeat(255 * (index >> np.arange(6) & 1), 16)[:, None]
    return image


def number_of(image):
    return int((image[8, 8::16, 1] > 127) @ (1 << np.arange(6)))


def write_video(path, codec="libx264", ticks=range(40), images=None, audio=0, turn=0, **options):
    """Frame i is shown at `ticks[i] / RATE`. `audio` is the seconds of silence beside them."""
    images = images or [numbered(index) for index in range(len(ticks))]
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream(codec, RATE, options={"g": "10", "b": "1M", "threads": "1"})
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        video.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if turn:
            video.set_display_rotation(turn)
        if audio:
            sound = file.add_stream("mp2", 32_000, layout="mono")
            samples = np.zeros((1, 32_000 * audio), np.int16)
            silence = av.AudioFrame.from_ndarray(samples, layout="mono")
            silence.sample_rate, silence.pts = 32_000, 0
            file.mux([*sound.encode(silence), *sound.encode()])
        for tick, image in zip(ticks, images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, RATE)
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


@contextmanager
def serving(answer):
    """`host:port` of a server that calls `answer(heading, send)` until it returns false."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                while heading := self.read_heading():
                    if not answer(heading, self.wfile.write):
                        return

        def read_heading(self):
            lines = []
            while line := self.rfile.readline().strip():
                lines.append(line.decode("latin-1"))
            return "\n".join(lines)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def http_file(content, sent=None):
    """Answers with a file, of which only `sent` bytes may arrive."""
    heading = f"HTTP/1.0 200 OK\r\nContent-Length: {len(content)}\r\n\r\n".encode()
    return lambda _, send: send(heading + content[:sent]) and False


def http_camera(images):
    """Answers with Motion JPEG, as network cameras do."""

    def answer(_, send):
        send(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n")
        for image in images():
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            send(b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
            send(jpeg + b"\r\n")

    return answer


def rtsp_camera(count, password):
    """Answers with H.264 over RTSP's own connection (RFC 2326, 10.12), after basic login."""
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = 96, 64, "yuv420p"
    codec.time_base, codec.options = Fraction(1, RATE), {"tune": "zerolatency", "threads": "1"}
    packets = []
    for index in range(count):
        (packet,) = codec.encode(av.VideoFrame.from_ndarray(numbered(index), "bgr24"))
        units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
        for unit in units:
            kind = 96 | (unit is units[-1]) << 7
            rtp = struct.pack(">BBHII", 0x80, kind, len(packets), index * 90_000 // RATE, 1) + unit
            packets.append(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)
    sdp = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    replies = {
        "DESCRIBE": f"Content-Length: {len(sdp)}\r\n\r\n{sdp}",
        "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }

    def answer(heading, send):
        method, sequence = heading.split()[0], re.search(r"CSeq: \d+", heading)[0]
        if f"Authorization: Basic {password}" not in heading:
            challenge = 'WWW-Authenticate: Basic realm="camera"'
            return send(f"RTSP/1.0 401 Unauthorized\r\n{sequence}\r\n{challenge}\r\n\r\n".encode())
        send(f"RTSP/1.0 200 OK\r\n{sequence}\r\n".encode() + replies.get(method, "\r\n").encode())
        if method == "PLAY":
            send(b"".join(packets))
        return method != "PLAY"

    return answer
