use fseb_data::{Dataset, Images};

use crate::idx::read_idx;
use crate::{Error, RemoteFile, Store};

/// A part of a data set, as its makers divided it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// The training part.
    Train,
    /// The test part.
    Test,
}

/// The sets of 28×28 grey images in ten classes, with 60,000 for training and 10,000 for testing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mnist {
    /// MNIST: handwritten digits (LeCun, Cortes and Burges).
    Digits,
    /// FashionMNIST: clothes (Xiao, Rasul and Vollgraf, 2017).
    Fashion,
    /// KMNIST: cursive Japanese characters (Clanuwat et al., 2018).
    Kuzushiji,
}

const NAMES: [&str; 4] = [
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
];

impl Mnist {
    /// The official files of the images and of the labels.
    pub fn files(self, split: Split) -> [RemoteFile; 2] {
        let (folder, base, sums) = match self {
            Self::Digits => (
                "mnist",
                "https://ossci-datasets.s3.amazonaws.com/mnist",
                [
                    "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
                    "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
                    "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
                    "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
                ],
            ),
            Self::Fashion => (
                "fashion-mnist",
                "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
                [
                    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
                    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
                    "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
                    "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
                ],
            ),
            Self::Kuzushiji => (
                "kmnist",
                "http://codh.rois.ac.jp/kmnist/dataset/kmnist",
                [
                    "51467d22d8cc72929e2a028a0428f2086b092bb31cfb79c69cc0a90ce135fde4",
                    "e38f9ebcd0f3ebcdec7fc8eabdcdaef93bb0df8ea12bee65224341c8183d8e17",
                    "edd7a857845ad6bb1d0ba43fe7e794d164fe2dce499a1694695a792adfac43c5",
                    "20bb9a0ef54c7db3efc55a92eef5582c109615df22683c380526788f98e42a1c",
                ],
            ),
        };
        let indices = if split == Split::Train { [0, 1] } else { [2, 3] };
        indices.map(|i| RemoteFile::new(format!("{folder}/{}", NAMES[i]), format!("{base}/{}", NAMES[i]), sums[i]))
    }

    /// The images, in `[0, 1]`, and their labels.
    pub fn load(self, split: Split, store: &Store) -> Result<Dataset<Images>, Error> {
        let [images, labels] = self.files(split);
        read_idx(&store.fetch(&images)?, &store.fetch(&labels)?)
    }
}
