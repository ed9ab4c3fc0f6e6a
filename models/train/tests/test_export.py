import onnxruntime
import torch
from torch import Tensor, nn

from threadsift_train.export import ByteEmbedding, encoder_to_onnx


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = ByteEmbedding(torch.randn(20, 8))
        self.gru = nn.GRU(8, 4, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.gru(self.words(tokens))[0].sum(1)


def test_an_exported_encoder_takes_any_rows_and_length() -> None:
    encoder, tokens = Recurrent(), torch.randint(20, (5, 9))
    session = onnxruntime.InferenceSession(encoder_to_onnx(encoder))
    (vectors,) = session.run(["vector"], {"tokens": tokens.numpy()})
    assert torch.allclose(torch.from_numpy(vectors), encoder(tokens), atol=1e-5)


def test_byte_embedding_stays_within_half_a_step() -> None:
    table = torch.randn(50, 16)
    error = (ByteEmbedding(table)(torch.arange(50)) - table).abs()
    assert (error <= table.abs().amax(1, keepdim=True) / 253).all()
