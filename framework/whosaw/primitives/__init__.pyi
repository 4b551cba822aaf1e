from .paillier import Encrypted as Encrypted
from .paillier import PaillierKey as PaillierKey
from .paillier import PaillierParams as PaillierParams
from .paillier import PaillierPublicKey as PaillierPublicKey
from .paillier import paillier_key as paillier_key
