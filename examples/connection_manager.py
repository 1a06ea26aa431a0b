"""A client connects to a server's port, learns a key from its answer, and adds to a counter."""

from struct import Struct

from goldwire.cm import ConnectionManager, ConnParam
from goldwire.fabric import Fabric
from goldwire.verbs import Access, SendWR, WrOpcode

PORT = 7471
ADVERT = Struct("!QI")

fabric = Fabric()
a, b = fabric.add_host("192.0.2.1"), fabric.add_host("192.0.2.2")
fabric.link(a, b)
client, server = ConnectionManager(a), ConnectionManager(b)
counter = b.pd.reg_mr((40).to_bytes(8, "little"), Access.LOCAL_WRITE | Access.REMOTE_ATOMIC)

server.listen(PORT)
qp = a.pd.create_qp()
connection = client.connect(qp, "192.0.2.2", PORT)

request = server.get_event()
print("server:", request.event_type.name, "from", request.id.peer_address[0])
request.id.accept(b.pd.create_qp(), ConnParam(private_data=ADVERT.pack(counter.addr, counter.rkey)))

answer = client.get_event()
print("client:", answer.event_type.name)
print("server:", server.get_event().event_type.name)

address, rkey = ADVERT.unpack_from(answer.private_data)
result = a.pd.reg_mr(8)
qp.post_send(
    SendWR(
        opcode=WrOpcode.ATOMIC_FETCH_AND_ADD,
        sg_list=[result.sge()],
        remote_addr=address,
        rkey=rkey,
        compare_add=2,
    )
)
qp.send_cq.wait()
before, after = (int.from_bytes(region.read(), "little") for region in (result, counter))
print(f"the counter went from {before} to {after}")

connection.disconnect()
print("server:", server.get_event().event_type.name)
print("client:", client.get_event().event_type.name)
